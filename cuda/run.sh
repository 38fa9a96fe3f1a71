#!/usr/bin/env bash
# Runs the bundle of "make gpu-bundle" on the first GPU, which should be otherwise idle.
#
#   run.sh [test] [resume] [dist] [memcheck] [racecheck] [accuracy] [bench]
#
# With no arguments it runs all that it can. memcheck and racecheck need
# compute-sanitizer. dist needs NCCL, and a bundle made with TAGS=mpi. accuracy and
# bench need the treebanks, in the files named by EWT_TRAIN, EWT_DEV, SST_TRAIN and
# SST_DEV. All parts run even if one fails.
set -uo pipefail
here=$(dirname "$0")

# The programs of a bundle with MPI do not start without it, so it brings its own.
if [[ -f $here/openmpi.tar.gz ]]; then
	mpi=$(mktemp -d)
	trap 'rm -rf "$mpi"' EXIT
	tar -xzf "$here/openmpi.tar.gz" -C "$mpi" && source "$mpi/env.sh" || exit
fi

part_test() { "$here/cuda.test" -gpu=require -test.timeout=10m -test.skip=TestRanks; }

# ranks_test SECONDS TESTS FLAG... runs some tests on the GPU, and shows their figures.
ranks_test() {
	timeout -k 2 $(($1 + 2)) "$here/cuda.test" -gpu=require -test.v -test.timeout="$1s" -test.run="$2" \
		-test.skip='.*/^sim$' "${@:3}" | grep -v '=== '
}

# tagger_loss LAUNCHER... prints the tagger's mean loss over 20 steps.
tagger_loss() {
	local line
	line=$(timeout -k 2 20 "$@" "$here/tagger" -device cuda -epochs 1 -batch 320 </dev/null)
	local status=$?
	echo "$line" >&2
	((status == 0)) && [[ $line =~ loss=([0-9.]+) ]] && echo "${BASH_REMATCH[1]}"
}

ranks_tagger() {
	local alone shared
	alone=$(tagger_loss) && shared=$(tagger_loss mpirun -n 2) &&
		awk "BEGIN { d = $shared / $alone - 1; exit d > 5e-5 || d < -5e-5 }"
}

# The first tests need no mpirun, and leave the kernel compiled for the others.
part_dist() {
	[[ -n ${mpi-} ]] || { echo "make the bundle with TAGS=mpi" >&2 && return 1; }
	local wheel status=0
	# With no NCCL of its own, a machine may have the one that comes with PyTorch.
	wheel=$(python3 -c 'import nvidia.nccl as n; print(*n.__path__)' 2>/dev/null) && LD_LIBRARY_PATH+=:$wheel/lib
	export NCCL_DEBUG=${NCCL_DEBUG:-WARN} NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1
	ranks_test 40 'TestRanks(OnOneCard|Queue|Say)' -test.parallel=1 || status=1
	ranks_test 30 'TestRanks(UnderMPI|OnAllCards)' || status=1
	ranks_tagger || status=1
	return $status
}

# sanitize TESTS FLAG... runs all but those tests, and all but the ones that use no GPU,
# fault on purpose, or measure memory, of which the sanitizer holds on to some. Calls
# that fail are the business of the tests. If $only is set, it names the tests to run.
sanitize() {
	compute-sanitizer "${@:2}" --error-exitcode 1 --report-api-errors no "$here/cuda.test" -gpu=require \
		-once -test.short -test.parallel=1 -test.timeout=60m -test.run="${only-}" -test.skip="$1|TestRanks|Sticky|Leak|EveryStatus|.*/^sim$"
}

# A launch takes the sanitizer a millisecond, and a suite has over 100,000 of them.
part_memcheck() { sanitize SuiteOnThePlainPath --tool memcheck; }

# Racecheck is slower still. It watches shared memory, whose uses in the kernel's two builds TestPlansWithNoCuBLAS
# and TestPlansOnThePlainPath reach. It can follow launches from several threads only if they block.
part_racecheck() {
	sanitize 'Suite|Reference|TestPlans$|NoCuBLAS/Concurrent|PlainPath/gpu/Concurrent' --tool racecheck &&
		only='NoCuBLAS/Concurrent|PlansOnThePlainPath/gpu/Concurrent' sanitize Suite --tool racecheck --force-blocking-launches
}

# A run that is stopped and resumed must leave the same file, which the CPU must open.
part_resume() {
	local dir status=0 tagger=("$here/tagger" -device cuda)
	dir=$(mktemp -d) || return
	"${tagger[@]}" -chars -epochs 2 -save "$dir/straight" && "${tagger[@]}" -chars -epochs 1 -save "$dir/resumed" &&
		"${tagger[@]}" -resume "$dir/resumed" -epochs 2 -save "$dir/resumed" && cmp "$dir/straight" "$dir/resumed" &&
		"$here/tagger" -load "$dir/resumed" || status=1
	rm -r "$dir"
	return $status
}

# reaches ACCURACY PROGRAM FLAG... trains a model and checks its last line.
reaches() {
	local least=$1 program=$2 line
	shift 2
	line=$("$here/$program" -device cuda "$@" | tail -n 1) || return
	echo "$program: $line"
	[[ $line =~ dev_accuracy=([0-9.]+) ]] && awk "BEGIN { exit ${BASH_REMATCH[1]} < $least }"
}

part_accuracy() {
	local ewt=(-train "$EWT_TRAIN" -dev "$EWT_DEV" -epochs 3)
	reaches 0.905 tagger "${ewt[@]}" &&
		reaches 0.92 tagger "${ewt[@]}" -chars &&
		reaches 0.795 treelstm -train "$SST_TRAIN" -dev "$SST_DEV" -epochs 4
}

part_bench() {
	local bench=("$here/bench" -device cuda -ewt "$EWT_TRAIN" -sst "$SST_TRAIN")
	"${bench[@]}" tagger chartagger tagger-plain tagger-infer treelstm treelstm-infer crf transformer gnn parser &&
		"${bench[@]}" serve serve-lone decode &&
		"${bench[@]}" -autobatch none -runs 1 -steps 5 tagger treelstm crf transformer gnn
}

if (($# == 0)); then
	set -- test resume
	[[ -n ${mpi-} ]] && set -- "$@" dist
	command -v compute-sanitizer >/dev/null && set -- "$@" memcheck racecheck
	[[ -n ${EWT_TRAIN-} ]] && set -- "$@" accuracy bench
fi
failed=()
for part in "$@"; do
	if ! declare -F "part_$part" >/dev/null; then
		echo "no part named $part; there are: test resume dist memcheck racecheck accuracy bench" >&2
		exit 2
	fi
	echo "=== $part"
	("part_$part") || failed+=("$part")
done
if ((${#failed[@]} > 0)); then
	echo "=== failed: ${failed[*]}" >&2
	exit 1
fi
echo "=== passed: $*"
