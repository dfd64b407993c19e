delete from items
where hash not in (select item from golden_items where item is not null)
    and hash not in (select item from batch_items where item is not null);
