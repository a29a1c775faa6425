/**
 * Counts every vendor call and store write that steps make, and brings about one fault at one of them. A crashed
 * invocation's code goes on running, but nothing that it does reaches the outside any more.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import http from 'node:http';
import ssh2 from 'ssh2';
import type { Simulator } from '../../shared/model/simulator.ts';
import type { Harness } from '../support/harness.ts';

export const FAULTS = ['crash before', 'crash after', 'lost reply', 'repeated invocation'] as const;

export interface Injection {
  fault: (typeof FAULTS)[number];
  /** The position among all the calls and writes. */
  at: number;
}

interface Invocation {
  isDead: boolean;
  /** Notes a point, and returns what is to happen at it. Throws if the invocation is, or is now, dead. */
  reach(point: string): { losesReply?: boolean; first?: Promise<unknown> };
}

const current = new AsyncLocalStorage<Invocation>();
const crash = () => new Error('The function crashed.');
const cut = () => Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });

/** Returns the list of points, which grows as they are reached. */
export function inject(slipway: Harness, vendor: Simulator, injection?: Injection) {
  const points: string[] = [];
  slipway.intercept = async (name, _event, invoke) => {
    if (name !== 'step') return invoke();
    const invocation: Invocation = {
      isDead: false,
      reach(point) {
        if (this.isDead) throw crash();
        const fault = points.push(point) - 1 === injection?.at ? injection.fault : undefined;
        this.isDead = fault === 'crash before' || fault === 'crash after';
        if (fault === 'crash before') throw crash();
        // The twin runs to its end while this one is held at the point, as a Lambda that timed out might be.
        return {
          losesReply: fault === 'lost reply',
          first: fault === 'repeated invocation' ? current.exit(invoke) : undefined,
        };
      },
    };
    const result = await current.run(invocation, invoke);
    if (invocation.isDead) throw crash();
    return result;
  };

  slipway.interceptAws = async (service, action, input, call) => {
    const isWrite = /^(Put|Delete|Start|put|delete)/.test(action);
    const invocation = current.getStore();
    if (invocation?.isDead) throw crash();
    const { losesReply, first } =
      (isWrite && invocation?.reach(`${service} ${action} ${input.Item?.sk.S ?? ''}`)) || {};
    await first;
    // The SDK handles a lost reply by sending the request again.
    if (losesReply) await call();
    return call();
  };

  for (const [name, tool] of Object.entries(vendor.tools ?? {})) {
    Reflect.set(vendor.tools!, name, async (call, signal) => {
      const { losesReply, first } = current.getStore()?.reach(`${name} ${call.args[0]}`) ?? {};
      await first;
      const result = await tool(call, signal);
      return losesReply ? { exitCode: null, stdout: '', stderr: '' } : result;
    });
  }
  return points;
}

const { request } = http;
http.request = ((url, options, onResponse) => {
  const { losesReply, first } = current.getStore()?.reach(`${options.method} ${url.pathname}`) ?? {};
  const outgoing = request(url, options, losesReply ? () => outgoing.destroy(cut()) : onResponse);
  const end = outgoing.end.bind(outgoing);
  if (first) outgoing.end = ((body) => void first.finally(() => end(body))) as never;
  return outgoing;
}) as never;

const exec = Reflect.get(ssh2.Client.prototype, 'exec');
ssh2.Client.prototype.exec = function (this: ssh2.Client, command, ...rest) {
  const { losesReply, first } = current.getStore()?.reach('ssh exec') ?? {};
  const onChannel = rest.pop();
  const deafened = (error, channel) => {
    if (channel) {
      // The command runs to its end, and the connection is cut before any of its output is seen.
      const emit = channel.emit.bind(channel);
      channel.emit = (event) =>
        event === 'exit' ? Boolean(this.destroy()) : event !== 'data' && emit(event);
    }
    onChannel(error, channel);
  };
  const run = () => exec.call(this, command, ...rest, losesReply ? deafened : onChannel);
  if (!first) return run();
  void first.finally(run);
  return this;
} as never;
