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
  /**
   * Without a version, the value may be stale. With one, it returns that version, or throws until that has
   * propagated.
   */
  get(name: string, version?: string): Promise<string | undefined>;
  /** Returns the version's id. A store whose reads never lag needs none. */
  put(name: string, value: string): Promise<string | void>;
  /** Deleting what is absent succeeds. */
  delete(name: string): Promise<void>;
}

const NOT_FOUND = 'ResourceNotFoundException';
/** The error that Secrets Manager returns for a deleted secret that is still in its recovery window. */
const BEING_DELETED = 'InvalidRequestException';

export class SecretsManagerStore implements SecretStore {
  readonly #client: SecretsManagerClient;
  readonly #prefix: string;

  constructor(client: SecretsManagerClient, prefix: string) {
    this.#client = client;
    this.#prefix = prefix;
  }

  async get(name: string, version?: string): Promise<string | undefined> {
    try {
      const command = new GetSecretValueCommand({ SecretId: this.#idOf(name), VersionId: version });
      return (await this.#client.send(command)).SecretString;
    } catch (error) {
      // If a specific version is not found, it has not propagated yet.
      if (isErrorNamed(error, BEING_DELETED) || (version === undefined && isErrorNamed(error, NOT_FOUND)))
        return undefined;
      throw error;
    }
  }

  async put(name: string, value: string): Promise<string | undefined> {
    const secret = { SecretId: this.#idOf(name), SecretString: value };
    try {
      return (await this.#client.send(new PutSecretValueCommand(secret))).VersionId;
    } catch (error) {
      if (isErrorNamed(error, NOT_FOUND)) {
        const command = new CreateSecretCommand({ Name: secret.SecretId, SecretString: value });
        return (await this.#client.send(command)).VersionId;
      }
      if (!isErrorNamed(error, BEING_DELETED)) throw error;
      // The name stays taken during the recovery window, so restore the old secret and overwrite it.
      await this.#client.send(new RestoreSecretCommand({ SecretId: secret.SecretId }));
      return (await this.#client.send(new PutSecretValueCommand(secret))).VersionId;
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
