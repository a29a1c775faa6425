import * as z from 'zod';

export const nonEmpty = z.string().min(1);
export const textMap = z.record(nonEmpty, z.string());

/** Sentences that end the descriptions of many fields. */
export const CHOSEN = 'Left to Azure when omitted.';
export const REPLACES = 'A change replaces the cluster.';
