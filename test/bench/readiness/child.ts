/** Scans the API that `KUBE_ACCESS` names, once, and prints the result with what it took. */
import { readFileSync } from 'node:fs';
import { scanReadiness } from '../../../shared/engine/readiness/scan.ts';
import { KubernetesClient } from '../../../shared/sdk/kubernetes/client.ts';
import { optionsOf } from '../../readiness/fake-api.ts';

/** Unlike `resourceUsage().maxRSS`, this does not start from the peak of the process that forked this one. */
const peakMegabytes = () =>
  Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]) / 1024;

const options = optionsOf({ to: '1.32' });
const client = new KubernetesClient(JSON.parse(process.env.KUBE_ACCESS!), options.signal);
const [idle, start] = [peakMegabytes(), performance.now()];
const readiness = await scanReadiness(client, options);
const [seconds, peak] = [(performance.now() - start) / 1000, peakMegabytes()];
console.log(JSON.stringify({ readiness, seconds, peak, added: peak - idle }));
