select max(id)
from runs
where judge = $judge and version = $version and purpose = $purpose and date between $since and $today
    and parent is null
    and id > (select coalesce(max(after_run), 0) from baseline_resets where judge = $judge and version = $version)
having max(id) not in (select run from results where judge = $judge and run is not null and not resumable);
