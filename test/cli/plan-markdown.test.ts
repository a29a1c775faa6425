import { expect, test } from 'vitest';
import { renderPlansAsMarkdown } from '../../cli/render/plan-markdown.ts';
import type { Change } from '../../shared/model/plan.ts';
import { named } from '../support/copies.ts';
import { aPlan } from './fixtures.ts';

const GITHUB_LIMIT = 65_536;
const resize: Change = { path: 'spec.nodes', from: 1, to: 2, effect: 'in-place' };
const removal: Change = { path: 'spec.pools.web', from: 2, effect: 'delete' };
const serious = [
  aPlan({ name: 'held', refusal: 'It is read-only.' }),
  aPlan({ name: 'shrunk', changes: [removal] }),
];

test('what is destructive or refused comes first, and is counted', () => {
  const plans = [aPlan({ name: 'idle', type: 'none' }), aPlan({ changes: [resize] }), ...serious];
  expect(renderPlansAsMarkdown(plans, ['prod was not read.']).replaceAll('`', "'")).toBe(`### Slipway plan

**4 clusters: 1 unchanged, 2 to update, 1 refused; 1 destructive.**

**Warning:**
'''
prod was not read.
'''

#### 'shrunk' ('hopsworks'): update, **destructive**
'''diff
- spec.pools.web: 2  (destroys this part)
'''

#### 'held' ('hopsworks'): update, **refused**
'''diff
Refused: It is read-only.
'''

#### 'features' ('hopsworks'): update
'''diff
~ spec.nodes: 1 → 2
'''

<details><summary>1 unchanged</summary>

'''
idle
'''

</details>`);
});

test("other people's text never leaves the code that it is in", () => {
  const text = 'x\n```\n   ````\n</details>` @everyone <img src=x> [EVIL](x)\n# EVIL';
  const plan = aPlan({
    name: text,
    notes: [text],
    refusal: text,
    changes: [{ ...resize, path: text, to: text }],
  });
  const markdown = renderPlansAsMarkdown([plan], [text]);
  const outsideCode = markdown.replace(/^```\w*\n[^]*?^ {0,3}`{3,} *$/gm, '').replace(/`[^`\n]+`/g, '');
  expect(markdown).toContain('EVIL');
  expect(outsideCode).not.toMatch(/EVIL|[@<`]/);
});

test.each([
  [1, 2000, false],
  [600, 5, false],
  [5000, 1, true],
])('%i plans of %i changes fit in a comment, which says what it lacks', (clusters, changes, leavesOut) => {
  const long = { ...resize, to: '語'.repeat(30) };
  const plans = named('c', clusters).map((name) => aPlan({ name, changes: Array(changes).fill(long) }));
  const markdown = renderPlansAsMarkdown([...plans, ...serious], []);
  expect(Buffer.byteLength(markdown)).toBeLessThan(GITHUB_LIMIT);
  expect(markdown).toMatch(/spec.pools.web[^]*It is read-only[^]*shortened to fit/);
  const shown = markdown.match(/^#### /gm)!.length;
  expect(shown + Number(/leaves out (\d+)/.exec(markdown)?.[1] ?? 0)).toBe(clusters + serious.length);
  expect(markdown.includes('leaves out')).toBe(leavesOut);
  expect(markdown.match(/^```/gm)!.length % 2).toBe(0);
});

test('a plan that is too long to show still says what it destroys and why it is refused', () => {
  const plan = aPlan({ changes: [...Array(5000).fill(resize), removal], refusal: 'It is protected.' });
  expect(renderPlansAsMarkdown([plan], [])).toContain(
    'Destructive: spec.pools.web\nRefused: It is protected.',
  );
});
