/** Register the service worker. Return true once it has cached the site, and false if it cannot. */
export async function cacheSite(): Promise<boolean> {
  try {
    const registration = await navigator.serviceWorker.register("service-worker.js");
    const worker = registration.active ?? registration.waiting ?? registration.installing;
    while (worker && worker.state !== "activated" && worker.state !== "redundant") {
      await new Promise((resolve) => {
        worker.addEventListener("statechange", resolve, { once: true });
      });
    }
    return worker?.state === "activated";
  } catch {
    return false; // plain HTTP, an untrusted certificate, or blocked storage
  }
}
