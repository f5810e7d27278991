/** Every refusal. Its message names the cause and the fix. */
export class MelError extends Error {
  override name = "MelError";
}
