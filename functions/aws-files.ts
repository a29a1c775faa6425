import { S3Client } from '@aws-sdk/client-s3';
import type { FileStore } from '../shared/store/files.ts';
import { S3FileStore } from '../shared/store/s3-files.ts';
import type { Environment } from './environment.ts';

/** Apart from the rest of the runtime, so that the S3 client is loaded only when a file is used. */
export function awsFiles({ BUCKET_NAME, BACKUP_RETENTION_DAYS }: Environment): FileStore {
  return new S3FileStore(new S3Client(), BUCKET_NAME, Number(BACKUP_RETENTION_DAYS));
}
