await $wait(input.item);
return $extractList(input.item, JSON.parse(input.fields));
