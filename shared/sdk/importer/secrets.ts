/** Heuristics for secrets that the source does not mark as sensitive. */

const SECRET_NAME =
  /(pass(word|wd|phrase)|(^|[_.-]|auth)pass|secret|token|credentials?|(api|access|private|secret|license|app)[_-]?key|auth[_-]?data)$/i;
const FILE_OR_SWITCH = /^((~|\.\.?|\/(etc|home|opt|root|run|tmp|usr|var|Users))\/|(true|false|null|none)$)/i;

/** Whether a setting or variable of this name usually holds a secret. */
export function looksSecret(name: string): boolean {
  // Charts take the name of a Kubernetes Secret as `existingSecret`.
  return SECRET_NAME.test(name) && !/existing/i.test(name);
}

/**
 * False for a value that cannot be a secret, whatever its name: an empty one, a file path, or a word such as `true`.
 */
export function couldBeSecret(value: string): boolean {
  return value !== '' && !FILE_OR_SWITCH.test(value);
}
