// Serves the site from a cache, so that it works offline. The build defines BUILD as { hash, fileNames }.

const { scope } = registration;
// Other sites may share this origin, and with it the names of caches.
const CACHE_PREFIX = `tcmh ${scope} `;
const CACHE_NAME = CACHE_PREFIX + BUILD.hash;

async function fillCache() {
  const cache = await caches.open(CACHE_NAME);
  await cache.addAll(BUILD.fileNames.map((name) => new Request(name, { cache: "no-cache" })));
  await skipWaiting();
}

async function deleteOldCaches() {
  const names = (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX) && name !== CACHE_NAME);
  await Promise.all(names.map((name) => caches.delete(name)));
  await clients.claim();
}

async function getResponse(request) {
  const { origin, pathname } = new URL(request.url);
  const url = origin + pathname;
  const cached = await caches.match(url === scope ? "index.html" : url, { cacheName: CACHE_NAME, ignoreVary: true });
  // Some hosts redirect index.html, and a navigation rejects a response that is marked as redirected.
  return cached ? new Response(cached.body, cached) : fetch(request);
}

addEventListener("install", (event) => event.waitUntil(fillCache()));
addEventListener("activate", (event) => event.waitUntil(deleteOldCaches()));
addEventListener("fetch", (event) => event.respondWith(getResponse(event.request)));
