/** What the scan at preflight found, and what it could not read. */
import type { VNode } from 'preact';
import type { Finding, Readiness, Severity } from '../../../../shared/model/readiness.ts';
import { Card } from '../parts/layout.tsx';
import { Message } from '../parts/states.tsx';
import { Badge, type Status } from '../parts/status.tsx';
import { Age } from '../parts/time.tsx';
import { count } from '../words.ts';

const SEVERITIES: Record<Severity, Status> = { block: 'blocks', warn: 'warning', note: 'note' };

export function ReadinessCard({ readiness }: { readiness: Readiness }): VNode {
  const { checkedAt, from, to, findings, omitted, notChecked } = readiness;
  const unlisted = [
    omitted.block > 0 && count(omitted.block, 'blocking finding'),
    omitted.warn > 0 && count(omitted.warn, 'warning'),
    omitted.note > 0 && count(omitted.note, 'note'),
  ].filter(Boolean);
  return (
    <Card title="Readiness" aside={<Age verb="Scanned" at={checkedAt} />}>
      <p>
        {to && `For Kubernetes ${from ? `${from} to ` : ''}${to}. `}
        {verdictOf(readiness)}
      </p>
      {findings.length + notChecked.length > 0 && (
        <ul class="findings">
          {findings.map((finding) => (
            <FindingRow finding={finding} />
          ))}
          {notChecked.map(({ source, reason }) => (
            <li>
              <div>
                <Badge status="not-checked" /> <strong>{source}</strong>
              </div>
              <Message text={reason} />
            </li>
          ))}
        </ul>
      )}
      {unlisted.length > 0 && <footer>Not listed: {unlisted.join(', ')}.</footer>}
    </Card>
  );
}

/** A cluster of which a part could not be read is never called ready. */
function verdictOf({ findings, notChecked }: Readiness): string {
  const blocking = findings.filter(({ severity }) => severity === 'block');
  if (blocking.some(({ isWaived }) => !isWaived)) return 'The upgrade is blocked.';
  return [
    blocking.length > 0 && 'What would block the upgrade is waived.',
    notChecked.length > 0 && 'The scan is incomplete: what was not checked may hide findings.',
    blocking.length + notChecked.length === 0 && 'Nothing blocks the upgrade.',
  ]
    .filter(Boolean)
    .join(' ');
}

function FindingRow({ finding }: { finding: Finding }): VNode {
  const { name, severity, object, evidence, advice, isWaived } = finding;
  return (
    <li>
      <div>
        <Badge status={isWaived ? 'waived' : SEVERITIES[severity]} /> <strong>{object}</strong>
      </div>
      <Message text={evidence} />
      <p class="muted">
        <Message text={advice} />
      </p>
      {severity === 'block' && !isWaived && (
        <p class="muted">
          To go on all the same: <code>--waive {name}</code>
        </p>
      )}
    </li>
  );
}
