insert into replies by name select * exclude (verdict) replace (if(verdict is null, problem, null) as problem) from arrived;
insert into verdicts by name select id as reply, verdict, problem from arrived where verdict is not null;
drop table arrived;
