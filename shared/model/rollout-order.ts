/** The stages of a rollout, as the values of one label: `env=dev,staging,prod`. */

export const ORDER_FORM = 'a label and its values in order, each once, such as env=dev,staging,prod';

export interface Order {
  readonly label: string;
  readonly stages: readonly string[];
}

/** Returns undefined for an invalid order. */
export function parseOrder(text: string): Order | undefined {
  const [, label, list] = /^([A-Za-z0-9][\w./-]*)\s*=([^=]+)$/.exec(text.trim()) ?? [];
  if (label === undefined || list === undefined) return undefined;
  const stages = list.split(',').map((stage) => stage.trim());
  return stages.includes('') || new Set(stages).size < stages.length ? undefined : { label, stages };
}
