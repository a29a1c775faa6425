/** Matches `${secret:NAME}`, capturing the name. */
export const SECRET_REFERENCE = /\$\{secret:([A-Za-z_][\w.-]*)\}/g;

export function referenceTo(secretName: string): string {
  return `\${secret:${secretName}}`;
}

export function refersToSecret(value: unknown): value is string {
  return typeof value === 'string' && value.search(SECRET_REFERENCE) >= 0;
}
