/** What a caller may say about a change that it asks for. Both are kept in the history. */
import * as z from 'zod';

export const attributionShape = {
  message: z
    .string()
    .trim()
    .min(1, 'must not be empty')
    .max(1000)
    .optional()
    .describe('Why. It is kept in the history.'),
  on_behalf_of: z
    .string()
    .trim()
    .refine(
      (name) => /^\P{Cc}{1,256}$/u.test(name),
      "must be a person's name or ARN, on one line of at most 256 characters",
    )
    .optional()
    .describe('The person behind this request, who then cannot approve it. It is not verified.'),
};

export interface Attribution {
  readonly message?: string;
  readonly onBehalfOf?: string;
}

/** From a route's query, or from an action. */
export function attributionOf(given: { message?: string; on_behalf_of?: string }): Attribution {
  return { message: given.message, onBehalfOf: given.on_behalf_of };
}

/** "ci for alice", or the caller alone. */
export function spellAuthor(by: string, onBehalfOf: string | undefined): string {
  return onBehalfOf === undefined ? by : `${by} for ${onBehalfOf}`;
}
