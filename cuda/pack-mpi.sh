#!/usr/bin/env bash
# Packs enough of Debian's Open MPI 4 to run ranks on one machine that has none.
#
#   pack-mpi.sh ARCHIVE
#
# Unpack the archive anywhere, and source its env.sh.
set -euo pipefail
archive=$1
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root"/{bin,lib/openmpi,lib/pmix,share/openmpi}

# The plug-ins for starting processes here, and for shared memory between them.
plugins=(
	allocator_basic allocator_bucket bml_r2 btl_self btl_vader coll_basic coll_libnbc coll_self coll_tuned
	errmgr_default_app errmgr_default_hnp ess_hnp ess_pmi grpcomm_direct iof_hnp odls_default oob_tcp op_avx
	plm_isolated pmix_ext3x pml_ob1 reachable_weighted regx_fwd rmaps_round_robin rml_oob routed_radix
	rtc_hwloc schizo_ompi schizo_orte shmem_mmap state_app state_hnp
)
libraries=$(pkg-config --variable=libdir ompi-c)
cp "$(command -v mpirun)" "$root/bin/"
cp "$libraries/libmpi.so" "$root/lib/libmpi.so.40"
cp /usr/share/openmpi/help-*.txt "$root/share/openmpi/"
cp "$libraries"/../../pmix2/lib/pmix/*_{zlib,default}.so "$root/lib/pmix/"
for plugin in "${plugins[@]}"; do
	cp "$libraries/openmpi3/mca_$plugin.so" "$root/lib/openmpi/"
done
# All that these load, but the C library.
ldd "$root"/bin/* "$root"/lib/openmpi/* | awk '$2 == "=>" && $1 !~ /^lib[cmz]\.so/ { print $3 }' | sort -u |
	xargs cp -t "$root/lib"

cat >"$root/env.sh" <<'END'
export OPAL_PREFIX=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export PATH=$OPAL_PREFIX/bin:$PATH LD_LIBRARY_PATH=$OPAL_PREFIX/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export OPAL_SYSCONFDIR=$OPAL_PREFIX OMPI_MCA_mca_base_component_path=$OPAL_PREFIX/lib/openmpi
export PMIX_PKGLIBDIR=$OPAL_PREFIX/lib/pmix HWLOC_PLUGINS_PATH=$OPAL_PREFIX/lib/hwloc
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_vader_single_copy_mechanism=none PMIX_MCA_gds=hash
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
END
tar -czf "$archive" -C "$root" .
