#ifndef LAPIDARY_RUNTIME_OS_LINUX_CPUS_H
#define LAPIDARY_RUNTIME_OS_LINUX_CPUS_H

/// The size of an affinity mask: the most CPUs that Linux can be built for.
enum { MaxCpus = 8192 };

#endif // LAPIDARY_RUNTIME_OS_LINUX_CPUS_H
