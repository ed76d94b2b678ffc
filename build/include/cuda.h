/* gorgonia.org/cu calls five driver functions whose signatures changed in CUDA 13. The driver still exports their old
 * forms, so this header, first on the include path, declares those again. */
#ifndef LINALGD_CUDA_H
#define LINALGD_CUDA_H

#include_next <cuda.h>

#if CUDA_VERSION < 12000
#error "linalgd needs the cuda.h of CUDA 12 or later"
#elif CUDA_VERSION >= 13000

#undef cuCtxCreate
#undef cuMemAdvise
#undef cuMemPrefetchAsync
#undef cuGraphAddDependencies
#undef cuGraphGetEdges

#define cuCtxCreate cuCtxCreate_v2
CUresult cuCtxCreate(CUcontext *, unsigned int, CUdevice);
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUdevice);
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUdevice, CUstream);
CUresult cuGraphAddDependencies(CUgraph, const CUgraphNode *, const CUgraphNode *, size_t);
CUresult cuGraphGetEdges(CUgraph, CUgraphNode *, CUgraphNode *, size_t *);

#endif
#endif
