import { describe, expect, it } from 'vitest';
import { CASES } from '../conformance/cases/index.ts';
import { FLOW_NAMES, matrixOf } from './matrix.ts';

describe.each(CASES)('$kind.name', (subject) => {
  it.each(FLOW_NAMES)('%s', async (flow) => {
    const matrix = await matrixOf(subject, flow);
    const failures: string[] = [];
    let struck = 0;
    for (const cell of matrix.cells) {
      await matrix.check(cell).then(
        (hasStruck) => (struck += Number(hasStruck)),
        (error) => {
          failures.push(`${error.message.split('\n')[0]} ${JSON.stringify(error.actual ?? '')}`);
          console.error(`${subject.kind.name} ${flow}: ${failures.at(-1)}`);
        },
      );
    }
    console.log(
      `${subject.kind.name} ${flow}: ${matrix.cells.length} runs, ${struck} struck and held, ${failures.length} failed`,
    );
    expect(failures).toEqual([]);
  });
});
