import type { Rollout } from '../../shared/model/rollout.ts';
import { renderTarget, titleOfWave } from '../render/rollout.ts';
import { indent, paint } from '../render/text.ts';
import { EventLog } from './events.ts';

/** A line for each event, on a terminal too: a rollout lasts hours, and outgrows any screen. */
export class RolloutView {
  readonly #log: EventLog;

  constructor(print: (line: string) => void) {
    this.#log = new EventLog(print);
  }

  show(rollout: Rollout, warning?: string): void {
    const { id, waves, wave: current, soakEndsAt } = rollout;
    this.#log.report('warning', warning);
    this.#log.report('start', `Following rollout ${id}.`);
    for (const [index, wave] of waves.slice(0, current + 1).entries()) {
      this.#log.report(`wave ${index}`, titleOfWave(rollout, index));
      for (const target of wave) {
        if (target.status !== 'pending' || target.message)
          this.#log.report(`cluster ${target.cluster}`, indent(renderTarget(target)));
      }
    }
    this.#log.report(
      'soak',
      soakEndsAt && indent(paint('dim', `Soaking until ${soakEndsAt.slice(0, 19).replace('T', ' ')} UTC`)),
    );
  }
}
