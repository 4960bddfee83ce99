// Rejections that nothing has handled yet, in a process that the daemon started.
//
// An operation's failure also rejects the promises that were made from it, such as that of an async
// function. The workflow may come to await those later, so they do not end the process.
import type { Place } from "./place";

const origins = new WeakMap<object, Place>();
const strays = new WeakMap<Promise<unknown>, Place>();

/** Notes that an operation of this place has failed with this error. */
export function noteOrigin(error: unknown, place: Place): void {
  if (error instanceof Object) origins.set(error, place);
}

function takeStray(error: unknown, promise: Promise<unknown>): void {
  const place = origins.get(error as object);
  if (place) {
    strays.set(promise, place);
    place.strayed(promise, error);
  } else if (process.listenerCount("unhandledRejection") === 1) {
    // This is no operation's failure, so Node is left to do what it would without a listener.
    process.off("unhandledRejection", takeStray);
    void Promise.reject(error as Error);
    setImmediate(() => process.on("unhandledRejection", takeStray));
  }
}

/** `onFatal` is given an error that is about to end the process. */
export function watchStrays(onFatal: (error: unknown) => void): void {
  process.on("unhandledRejection", takeStray);
  process.on("rejectionHandled", (promise) => strays.get(promise)?.handled(promise));
  process.on("uncaughtExceptionMonitor", (error) => {
    const caught =
      process.listenerCount("uncaughtException") > 0 ||
      process.hasUncaughtExceptionCaptureCallback();
    if (!caught) onFatal(error);
  });
}
