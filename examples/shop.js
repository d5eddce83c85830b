await $wait('.item');
return $extractList('.item', { name: '.name', price: '.price' });
