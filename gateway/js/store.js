(/** @type {{ name: string, value: string }[]} */ items) => items.forEach(item => localStorage.setItem(item.name, item.value));
