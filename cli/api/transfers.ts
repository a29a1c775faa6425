/** Files go to and from the file store directly, by links that the API hands out. */
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { isProtectedUrl } from '../../shared/model/fields.ts';
import type { ResponseOf } from '../../shared/model/routes.ts';
import type { Api } from './client.ts';
import type { Endpoint } from './endpoint.ts';
import { causeOf, errorOfResponse, notSlipway, open, readResponse, type HttpRequest } from './transport.ts';

type Transfer = ResponseOf<'downloadBackup'>;

/** `read` is called for each attempt. */
export async function upload(
  api: Api,
  transfer: Transfer,
  bytes: number,
  read: () => Readable,
): Promise<void> {
  const sized = { ...transfer, headers: { ...transfer.headers, 'content-length': String(bytes) } };
  const response = await api.retrying((endpoint) => send(endpoint, 'PUT', sized, read));
  response.resume();
}

/** The file's content. It fails, and does not just end, when the download is cut short. */
export function download(api: Api, transfer: Transfer): Promise<Readable> {
  return api.retrying((endpoint) => send(endpoint, 'GET', transfer));
}

async function send(
  endpoint: Endpoint,
  method: string,
  transfer: Transfer,
  read?: () => Readable,
): Promise<IncomingMessage> {
  const request = await requestFor(endpoint, method, transfer);
  // A presigned link is itself a credential, so messages name only its origin.
  const { origin } = request.url;
  const response = await open(request, read?.()).catch((error: unknown) => {
    if (error instanceof SlipwayError) throw error;
    throw new TransientError(`The file store at ${origin} cannot be reached (${causeOf(error)}).`);
  });
  const { statusCode: status = 0 } = response;
  if (status < 300) return response;

  const failure = await readResponse(response).catch(() => ({ status, body: undefined }));
  if (isOnService(transfer)) throw errorOfResponse(request, failure);
  const message = `The file store at ${origin} responded with HTTP ${status}. Run the command again.`;
  throw status >= 500 || status === 429 ? new TransientError(message) : new SlipwayError('refused', message);
}

/** The caller's credentials are sent only to the service itself. */
async function requestFor(endpoint: Endpoint, method: string, transfer: Transfer): Promise<HttpRequest> {
  const { headers } = transfer;
  if (isOnService(transfer)) {
    const request = { method, url: new URL(endpoint.url.replace(/\/+$/, '') + transfer.url), headers };
    return { ...request, headers: await endpoint.authorize(request) };
  }
  const url = URL.canParse(transfer.url) ? new URL(transfer.url) : undefined;
  if (url && isProtectedUrl(url)) return { method, url, headers };
  throw notSlipway(new URL(endpoint.url), 'a link to a file that is not HTTPS');
}

function isOnService({ url }: Transfer): boolean {
  return url.startsWith('/');
}
