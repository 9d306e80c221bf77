/** A model, sample, option or device that cannot be used. The message names the cause. */
export class InputError extends Error {
  override name = "InputError";
}

/** No phone measures such acceleration, or at such times. The usual cause is a wrong unit. */
export class ImplausibleError extends InputError {
  override name = "ImplausibleError";
}

/** The rate of acceleration is below the model's minimum. */
export class TooSlowError extends InputError {
  override name = "TooSlowError";
}

/** Return the message of `error`, which may be any thrown value. */
export function getMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Return an InputError with the message of `cause`, after `prefix`. */
export function wrapError(cause: unknown, prefix = ""): InputError {
  return new InputError(prefix + getMessage(cause), { cause });
}
