select judge, list(criterion)
from (
    select judge, criterion from results where kappa is not null or baseline is not null
    union
    select judge, unnest(questions ->> '$[*].name') from batches
    union
    select judge, criterion from outside_labels
)
group by judge;
