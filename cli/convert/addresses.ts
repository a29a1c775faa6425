/** Terraform's addresses, such as `module.prod["eu"].aws_vpc.main[0]`. */

const INSTANCE_KEY = /\[(\d+|"(\\.|[^"\\])*")\]/g;

export function addressIn(module: string, name: string, key?: string | number): string {
  return `${module === '' ? '' : `${module}.`}${name}${key === undefined ? '' : `[${JSON.stringify(key)}]`}`;
}

export function withoutKeys(address: string): string {
  return address.replace(INSTANCE_KEY, '');
}

export function isWithin(address: string, outer: string): boolean {
  return address === outer || address.startsWith(`${outer}.`);
}
