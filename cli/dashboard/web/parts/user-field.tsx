import type { VNode } from 'preact';
import { chosenUser } from '../api.ts';

const FIELD = 'user';

/** The caller's name on the local service. */
export function UserField({ initial }: { initial: string }): VNode {
  return (
    <label class="field">
      Your name
      <input
        name={FIELD}
        defaultValue={initial}
        required
        pattern="[\w.@+\-]{1,128}"
        title="A user name or an e-mail address, without spaces"
        autocomplete="username"
        spellcheck={false}
      />
    </label>
  );
}

export function adoptUser(form: FormData): void {
  const user = form.get(FIELD);
  if (typeof user === 'string') chosenUser.set(user);
}
