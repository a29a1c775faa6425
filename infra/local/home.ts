import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { isErrorNamed } from '../../shared/model/errors.ts';

/** The local service's folder. The CLI reads it to find the service, so this file loads nothing heavy. */
export interface Home {
  readonly root: string;
  readonly addressFile: string;
  readonly tokenFile: string;
  readonly table: string;
  readonly secrets: string;
  readonly files: string;
  readonly eventsFile: string;
  readonly sandbox: string;
}

export function homeAt(folder: string = process.env.SLIPWAY_HOME || join(homedir(), '.slipway')): Home {
  const root = resolve(folder);
  return {
    root,
    addressFile: join(root, 'service.json'),
    tokenFile: join(root, 'token'),
    table: join(root, 'table'),
    secrets: join(root, 'secrets'),
    files: join(root, 'files'),
    eventsFile: join(root, 'events.jsonl'),
    sandbox: join(root, 'sandbox'),
  };
}

const addressSchema = z.object({ url: z.url(), pid: z.int() });

export interface ServiceAddress {
  readonly url: string;
  /** Sent as `Authorization: Bearer`. */
  readonly token: string;
}

/** Where the local service listens, or undefined when none is running. */
export function findService(home: Home): ServiceAddress | undefined {
  try {
    const address = addressSchema.safeParse(JSON.parse(readFileSync(home.addressFile, 'utf8')));
    if (!address.success) return undefined;
    // A killed service leaves its address file behind, and the token must not be sent to whatever now has the port.
    process.kill(address.data.pid, 0);
    return { url: address.data.url, token: readFileSync(home.tokenFile, 'utf8').trim() };
  } catch (error) {
    if (isErrorNamed(error, 'ENOENT', 'ESRCH', 'SyntaxError')) return undefined;
    throw error;
  }
}
