import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import { flag, notAbove, optionalFlag, optionalInt, setOf, withRules } from '../../../sdk/rules.ts';

export const types = setOf(
  textMatching(/^[a-z][a-z\d-]*\.[a-z\d-]+$/, 'an instance type such as m5.large'),
).min(1);
const families = setOf(textMatching(/^[\w*.-]+$/, 'an instance family such as c5, or a pattern such as c*'));

function anyOf<const Values extends readonly string[]>(
  values: Values,
  description: string,
): z.ZodOptional<z.ZodArray<z.ZodEnum<z.core.util.ToEnum<Values[number]>>>> {
  return setOf(z.enum(values)).optional().describe(description);
}

export const filtersSchema = withRules(
  z.strictObject({
    architectures: anyOf(['i386', 'x86_64', 'arm64'], 'Processor architectures.'),
    categories: anyOf(
      [
        'Accelerated_computing',
        'Compute_optimized',
        'General_purpose',
        'Memory_optimized',
        'Storage_optimized',
      ],
      'Instance categories.',
    ),
    disk_types: anyOf(['NVMe', 'EBS', 'SSD', 'HDD'], 'Disk types.'),
    hypervisor: anyOf(['nitro', 'xen'], 'Hypervisors.'),
    root_device_types: anyOf(['ebs', 'instance-store'], 'Root device types.'),
    virtualization_types: anyOf(['hvm', 'paravirtual'], 'Virtualization types.'),
    include_families: families.optional().describe('Families to use. `*` is a wildcard.'),
    exclude_families: families.optional().describe('Families to avoid. `*` is a wildcard.'),
    exclude_metal: flag(false, 'Avoid bare-metal types.'),
    is_ena_supported: optionalFlag('Whether types have to support the Elastic Network Adapter.'),
    min_vcpu: optionalInt(0, 'The fewest vCPUs.'),
    max_vcpu: optionalInt(1, 'The most vCPUs.'),
    min_gpu: optionalInt(0, 'The fewest GPUs.'),
    max_gpu: optionalInt(1, 'The most GPUs.'),
    min_memory_gib: z.number().min(0).optional().describe('The least memory, in GiB.'),
    max_memory_gib: z.number().min(0).optional().describe('The most memory, in GiB.'),
    min_network_performance: optionalInt(0, 'The least bandwidth, in Gbit/s.'),
    max_network_performance: optionalInt(1, 'The most bandwidth, in Gbit/s.'),
    min_enis: optionalInt(0, 'The fewest network interfaces.'),
  }),
  [
    notAbove('min_vcpu', 'max_vcpu'),
    notAbove('min_gpu', 'max_gpu'),
    notAbove('min_memory_gib', 'max_memory_gib'),
    notAbove('min_network_performance', 'max_network_performance'),
  ],
);
