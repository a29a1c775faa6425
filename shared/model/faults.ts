import * as z from 'zod';

export const FAULT_DESCRIPTIONS = {
  'fail-upgrade': 'An upgrade is accepted, and then fails.',
  'fail-rollback': 'A rollback is accepted, and then fails.',
  'break-application':
    'An upgrade succeeds, and the application shop/storefront has no available pod until it is rolled back. For kinds with a Kubernetes API.',
  'block-drain':
    'A list of disruption budgets shows that of shop/storefront allowing no eviction. For kinds with a Kubernetes API.',
  'drop-reply': 'A mutating call takes effect, and the connection is cut before the reply.',
  throttle: 'A call gets a 429 that asks for a pause of `seconds`.',
  unavailable: 'A call gets a 503, and has no effect.',
  'foreign-page': 'A call gets an HTML page with `status`, as from a proxy in front of the vendor.',
  'empty-reply': 'A call gets a 200 with no body, and has no effect.',
  unauthorized: 'A call gets a 401, as if the key had been revoked.',
  'false-not-found': "A call about a cluster that exists gets the vendor's own not-found, and has no effect.",
  'stale-reads': 'For `seconds` after a mutating call, reads show the cluster as it was before.',
  'lagging-list': 'For `seconds` after a create, lists leave the new cluster out.',
} as const;

export type FaultType = keyof typeof FAULT_DESCRIPTIONS;

export const faultSchema = z.strictObject({
  type: z.enum(Object.keys(FAULT_DESCRIPTIONS) as FaultType[]),
  /** How many times to skip the fault before it first occurs. */
  after: z.int().min(0).default(0),
  times: z.int().min(1).default(1),
  seconds: z.number().min(0).default(20),
  status: z.int().min(200).max(599).optional(),
});
export type Fault = z.output<typeof faultSchema>;
export type FaultRequest = z.input<typeof faultSchema>;

export class Faults {
  #armed: Fault[] = [];

  get armed(): readonly Fault[] {
    return this.#armed;
  }

  arm(request: FaultRequest): void {
    this.#armed.push(faultSchema.parse(request));
  }

  clear(): void {
    this.#armed = [];
  }

  /** Call it wherever a fault of this type could occur. Returns the fault if it should occur now. */
  take(type: FaultType): Fault | undefined {
    const fault = this.#armed.find((candidate) => candidate.type === type);
    if (!fault) return undefined;
    if (fault.after > 0) {
      fault.after -= 1;
      return undefined;
    }
    fault.times -= 1;
    this.#armed = this.#armed.filter(({ times }) => times > 0);
    return fault;
  }
}
