// Runs in each page and frame: `plant` leaves every kind of state, and `survey` names the kinds that it finds.
const opened = request =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = reject;
  });

const kinds = {
  cookie: [() => (document.cookie = 'plain=1; SameSite=None; Secure'), () => document.cookie.includes('plain')],
  partitionedCookie: [
    () => (document.cookie = 'chip=1; SameSite=None; Secure; Partitioned'),
    () => document.cookie.includes('chip'),
  ],
  hiddenCookie: [() => fetch('/set-cookie'), async () => (await (await fetch('/cookies')).text()).includes('hidden')],
  localStorage: [() => (localStorage.planted = 1), () => localStorage.length],
  sessionStorage: [() => (sessionStorage.planted = 1), () => sessionStorage.length],
  indexedDB: [() => opened(indexedDB.open('planted')), async () => (await indexedDB.databases()).length],
  caches: [
    async () => (await caches.open('planted')).put('/x', new Response('')),
    async () => (await caches.keys()).length,
  ],
  files: [
    async () => (await navigator.storage.getDirectory()).getFileHandle('planted', { create: true }),
    async () => !(await (await navigator.storage.getDirectory()).keys().next()).done,
  ],
  buckets: [() => navigator.storageBuckets.open('planted'), async () => (await navigator.storageBuckets.keys()).length],
  serviceWorker: [
    () => navigator.serviceWorker.register('/service.js').then(() => navigator.serviceWorker.ready),
    async () => (await navigator.serviceWorker.getRegistrations()).length,
  ],
  lock: [
    () => new Promise(held => navigator.locks.request('planted', { mode: 'shared' }, () => new Promise(() => held()))),
    async () => (await navigator.locks.query()).held.length,
  ],
  name: [() => (window.name = 'planted'), () => window.name],
  history: [() => [1, 2, 3, 4].forEach(n => history.pushState(n, '')), () => history.length > 3],
};

window.plant = async () => {
  for (const [plant] of Object.values(kinds)) await plant();
  // What a page can still do as it is left, and after.
  const leaving = () => {
    document.cookie = 'plain=1; SameSite=None; Secure';
    localStorage.late = sessionStorage.late = window.name = 'late';
    navigator.sendBeacon('/set-cookie');
  };
  for (const event of ['pagehide', 'unload', 'visibilitychange', 'beforeunload']) addEventListener(event, leaving);
  setInterval(() => (localStorage.timer = Math.random()));
  fetch('/set-cookie?late', { keepalive: true }).catch(() => {});
  new Worker('/writer.js');
  new SharedWorker('/writer.js');
};

window.survey = async () => {
  const found = [];
  for (const [kind, [, isThere]] of Object.entries(kinds)) if (await isThere()) found.push(kind);
  return found;
};
