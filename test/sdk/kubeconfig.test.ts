import { describe, expect, it, vi } from 'vitest';
import { readKubeconfig, writeKubeconfig } from '../../shared/sdk/kubernetes/kubeconfig.ts';

const server = 'https://127.0.0.1:6443';
const options = { contextName: 'shop', redact: () => {}, advice: 'Use another.' };
const kubeconfig = (user: object, cluster: object = { server }) =>
  JSON.stringify({
    contexts: ['other', 'shop'].map((name) => ({ name, context: { cluster: name, user: name } })),
    clusters: [{ name: 'shop', cluster }],
    users: [{ name: 'shop', user }],
  });

describe('a kubeconfig', () => {
  it('gives the named context, masked, and passes on nothing that a tool would run', async () => {
    const redact = vi.fn();
    const text = kubeconfig({ token: 'the-token', exec: { command: 'helper' } });
    const access = await readKubeconfig(text, { ...options, redact });
    expect(access).toEqual({ server, token: 'the-token' });
    expect(redact).toHaveBeenCalledWith('the-token');
    expect(writeKubeconfig(access)).not.toContain('helper');
    expect(await readKubeconfig(writeKubeconfig(access), options)).toEqual(access);
  });

  it("takes the kind's token in place of an exec entry", async () => {
    const tokenFor = async (command: string) => `token of ${command}`;
    const access = await readKubeconfig(kubeconfig({ exec: { command: 'helper' } }), {
      ...options,
      tokenFor,
    });
    expect(access.token).toBe('token of helper');
  });

  it.each([
    ['token: [the-token', /^The kubeconfig is not valid. Use another.$/],
    [kubeconfig({ exec: { command: 'helper' } }), /runs no `exec` entry/],
    [kubeconfig({ token: 't' }, { server: 'ftp://127.0.0.1' }), /must have an https:/],
  ])('refuses case %#', async (text, message) => {
    await expect(readKubeconfig(text, options)).rejects.toThrow(message);
  });
});
