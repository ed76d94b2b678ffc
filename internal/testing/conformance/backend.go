// Package conformance is the one test suite that every back end must pass.
package conformance

import (
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// Backend is a device under test.
type Backend struct {
	Device device.Device
	// Sizes are the orders at which every variant of every operation is tried, in every dtype.
	Sizes []int
	// FactorSizes are larger orders, at which only potrf and getrf are.
	FactorSizes []int
	// BadPivotOrders is the largest order at which a bad Cholesky pivot is planted; every smaller one is tried too.
	BadPivotOrders int
	// HardSizes are the orders of the matrices that tempt the check to a false alarm.
	HardSizes []int
	// SensitivityOrder is the one at which the smallest error that the check sees is sought.
	SensitivityOrder int
	// HugeOrder, if set, is that of an LU in which a column times the stride passes 2³¹.
	HugeOrder int
	// Soak is how long streams go on factoring side by side. Without it they do so briefly.
	Soak time.Duration
	// HasGrids is set if launches have limits, which very long batches and large members then try.
	HasGrids bool
}

// Quick reports whether to keep to small sizes: with -short, or under the race detector, which is ten times slower.
func Quick() bool {
	build, ok := debug.ReadBuildInfo()
	return testing.Short() || ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Run runs the suite.
func Run(t *testing.T, b Backend) {
	for name, test := range map[string]func(*testing.T, Backend){
		"Residuals":           testResiduals,
		"EveryOrder":          testEveryOrder,
		"GemmEdges":           testGemmEdges,
		"KnownAnswers":        testKnownAnswers,
		"InfInComplexC":       testInfInComplexC,
		"Refusals":            testRefusals,
		"BadPivots":           testBadCholeskyPivots,
		"Scaling":             testScaling,
		"FullPrecision":       testFullPrecision,
		"Promotion":           testPromotion,
		"ManySides":           testManyRightSides,
		"Streams":             testConcurrentStreams,
		"Cancellation":        testCancellation,
		"Views":               testPrimitivesOnViews,
		"Batches":             testBatches,
		"Together":            testMembersRunTogether,
		"Doubted":             testOnlyDoubtedMembersRunAlone,
		"Groups":              testSeveralGroups,
		"BadMembers":          testBadMembers,
		"ManyMembers":         testManyMembers,
		"Findings":            testFindingsAsOutputs,
		"Stored":              testStoredOperands,
		"Triangles":           testPackedTriangles,
		"Warning":             testWarningWithoutRCond,
		"TriangularCondition": testTriangularCondition,
		"Symmetry":            testSymmetryIsJudgedByPairs,
		"ShiftOverflow":       testShiftThatOverflows,
		"Plans":               testPlans,
		"Corruption":          testCorruptedTiles,
		"CorruptedLU":         testCorruptedLU,
		"Unchecked":           testCheckCanBeSkipped,
		"CheckedBatch":        testBadMemberFailsItsCheck,
		"Doubt":               testUnusualResidualIsComputedAgain,
		"Sensitivity":         testSensitivity,
		"FalseAlarms":         testNoFalseAlarms,
		"EqualTerms":          testLongSumOfEqualTerms,
		"Growth":              testGrowthEarnsAWarning,
		"Refinement":          testRefinement,
		"NotRefined":          testRefinementFallsBack,
		"RefinedBatch":        testRefinementOfBatches,
		"BlockedLU":           testBlockedLU,
		"BlockedPivots":       testBlockedPivots,
		"BlockedAtOnce":       testBlockedLUAmongOtherJobs,
		"RecursiveLU":         testRecursiveLU,
		"HugeLU":              testHugeLU,
		"LastUse":             testValuesAreFreedAtTheirLastUse,

		"StreamedResiduals":    testStreamedResiduals,
		"StreamedShapes":       testStreamedShapes,
		"StreamedOperands":     testStreamedOperands,
		"StreamedShares":       testStreamedShares,
		"StreamedTriangles":    testStreamedTriangles,
		"StreamedNonFinite":    testStreamedNonFinite,
		"StreamedCorruption":   testStreamedCorruption,
		"StreamedCancellation": testStreamedCancellation,
		"NotStreamed":          testWhatIsNotStreamed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

// open makes a runner of every operation, on a stream that lasts as long as the test.
func (b Backend) open(t *testing.T) *optest.Runner { return optest.NewOn(t, b.Device, all.Ops()) }
