const cards = await (await fetch(location.pathname.replace('/rendered/', '/cards/'))).json();
document.querySelector('main').innerHTML = cards.join('');

export {};
