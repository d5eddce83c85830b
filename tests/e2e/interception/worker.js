// A service worker that passes every request on, in each of the ways that a worker has.
importScripts('/imported.js');
addEventListener('install', event => event.waitUntil(fetch('/installing').then(() => skipWaiting())));
addEventListener('activate', event =>
  event.waitUntil(registration.navigationPreload.enable().then(() => clients.claim())),
);
addEventListener('fetch', event => {
  const { pathname } = new URL(event.request.url);
  if (pathname === '/made-by-worker') event.respondWith(new Response('made'));
  else if (pathname !== '/declined') event.respondWith(event.preloadResponse.then(it => it ?? fetch(event.request)));
});
