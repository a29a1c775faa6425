import * as z from 'zod';

/** The service reads an empty string as "not set", so a spec leaves the field out instead. */
export const text = z.string().min(1);
export const optionalText = text.optional();
export const off = z.boolean().default(false);
export const textMap = z.record(text, z.string());

/** Ends the description of a field that the vendor fills in. */
export const CHOSEN = 'Left to Azure when omitted.';
