/** k0s, k0sctl and kubectl share a YAML library, which keeps YAML 1.1's booleans and octal numbers. */
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF)$/;
const OCTAL = /^[-+]?0[0-7]+$/;

/** What they take an unquoted scalar for. Undefined if YAML 1.2 agrees with them. */
export function goValueOf(spelling: string): boolean | number | undefined {
  if (OCTAL.test(spelling)) return Number.parseInt(spelling, 8);
  return TRUE.test(spelling) ? true : FALSE.test(spelling) ? false : undefined;
}
