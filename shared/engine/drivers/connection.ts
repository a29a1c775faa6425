/** Calls to a driver that concern a connection, and no cluster of Slipway's. */
import type { ConnectionContext, Driver, DriverTypes } from '../../model/driver.ts';
import { messageOf, SlipwayError } from '../../model/errors.ts';
import { kindNamed, load, withSchemas, type LoadedKind } from '../../model/kind.ts';
import type { Runtime } from '../runtime.ts';
import { Masking } from '../secrets/masking.ts';
import { accessThrough } from './services.ts';

export interface OpenConnection {
  readonly kind: LoadedKind;
  readonly driver: Driver;
  readonly context: ConnectionContext<DriverTypes>;
  readonly masking: Masking;
}

/** Masks what `work` throws. Its result is for `work` to mask. */
export async function withConnection<Result>(
  runtime: Runtime,
  name: string,
  seconds: number,
  work: (connection: OpenConnection) => Promise<Result>,
): Promise<Result> {
  const stored = await runtime.store.connections.reveal(name);
  if (!stored) throw new SlipwayError('not-found', `There is no connection named "${name}".`);
  const kind = await withSchemas(kindNamed(runtime.kinds, stored.kind));
  const masking = new Masking(kind, stored);
  const driver = await load(kind.driver);
  try {
    const context = accessThrough(runtime, kind, name, stored, masking, seconds);
    return await work({ kind, driver, context, masking });
  } catch (error) {
    const code = error instanceof SlipwayError ? error.code : 'internal';
    throw new SlipwayError(code, masking.redact(messageOf(error)));
  }
}
