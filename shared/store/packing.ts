import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';

/** Smaller bodies stay readable in the DynamoDB console; larger ones must fit its 400 KB. */
const COMPRESS_ABOVE_CHARACTERS = 16 * 1024;

const bodySchema = z.union([z.string(), z.instanceof(Uint8Array)]);

/** A value, or its JSON text, as one attribute. */
export function pack(value: object | string): string | Uint8Array {
  const json = typeof value === 'string' ? value : JSON.stringify(value);
  return json.length > COMPRESS_ABOVE_CHARACTERS ? gzipSync(json) : json;
}

export function unpack(attribute: unknown): string {
  const body = bodySchema.parse(attribute);
  return typeof body === 'string' ? body : gunzipSync(body).toString();
}

export function unpackAs<T>(schema: z.ZodType<T>, attribute: unknown): T {
  return schema.parse(JSON.parse(unpack(attribute)));
}
