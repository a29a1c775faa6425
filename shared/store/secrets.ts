import {
  CreateSecretCommand,
  DeleteSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  RestoreSecretCommand,
  type SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { isErrorNamed } from '../model/errors.ts';

/** Secrets Manager on AWS, and a private folder on one machine. Names are paths such as `connections/prod`. */
export interface SecretStore {
  get(name: string): Promise<string | undefined>;
  put(name: string, value: string): Promise<void>;
  /** Deleting what is absent succeeds. */
  delete(name: string): Promise<void>;
}

const NOT_FOUND = 'ResourceNotFoundException';
/** Secrets Manager's answer for a secret that is waiting out its recovery window. */
const BEING_DELETED = 'InvalidRequestException';

export class SecretsManagerStore implements SecretStore {
  readonly #client: SecretsManagerClient;
  readonly #prefix: string;

  constructor(client: SecretsManagerClient, prefix: string) {
    this.#client = client;
    this.#prefix = prefix;
  }

  async get(name: string): Promise<string | undefined> {
    try {
      return (await this.#client.send(new GetSecretValueCommand({ SecretId: this.#idOf(name) })))
        .SecretString;
    } catch (error) {
      if (isErrorNamed(error, NOT_FOUND, BEING_DELETED)) return undefined;
      throw error;
    }
  }

  async put(name: string, value: string): Promise<void> {
    const secret = { SecretId: this.#idOf(name), SecretString: value };
    try {
      await this.#client.send(new PutSecretValueCommand(secret));
    } catch (error) {
      if (isErrorNamed(error, NOT_FOUND)) {
        await this.#client.send(new CreateSecretCommand({ Name: secret.SecretId, SecretString: value }));
      } else if (isErrorNamed(error, BEING_DELETED)) {
        // The name stays taken during the window, so the old secret comes back to be overwritten.
        await this.#client.send(new RestoreSecretCommand({ SecretId: secret.SecretId }));
        await this.#client.send(new PutSecretValueCommand(secret));
      } else {
        throw error;
      }
    }
  }

  async delete(name: string): Promise<void> {
    try {
      await this.#client.send(
        new DeleteSecretCommand({ SecretId: this.#idOf(name), RecoveryWindowInDays: 7 }),
      );
    } catch (error) {
      if (!isErrorNamed(error, NOT_FOUND, BEING_DELETED)) throw error;
    }
  }

  #idOf(name: string): string {
    // A name that ends in a dash and six characters can be taken for the suffix of another secret's ARN.
    return `${this.#prefix}/${name}/value`;
  }
}
