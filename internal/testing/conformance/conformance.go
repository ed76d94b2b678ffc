// Package conformance is the one test suite that every back end must pass. It runs on GPUs too, so a test belongs here,
// and not beside its kernel, if a device could get it wrong.
//
// Most tests take their calls from reference.Variants or from the operations' declarations. So a new operation in
// kernels/all is tested through its Example with no edit here.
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
	// DecompositionSizes are the orders for QR, least squares, eigenvalues and the SVD.
	DecompositionSizes []int
	// TwoStageSizes are the orders at which the two-stage eigensolver is tried, whether or not the device would choose it.
	TwoStageSizes []int
	// RealLAPACKOnly is set for a CPU without OpenBLAS, which has those operations only for the real types.
	RealLAPACKOnly bool
	// BadPivotOrders is the largest order at which potrf is given a negative pivot. Every smaller order is tried too.
	BadPivotOrders int
	// HardSizes are the orders of the badly scaled and ill-conditioned matrices, whose right results must pass the check.
	HardSizes []int
	// SensitivityOrder is the order at which to measure the smallest error that the check catches.
	SensitivityOrder int
	// HugeOrder, if set, is the order of a matrix with more than 2³¹ entries, at which 32-bit offsets overflow.
	HugeOrder int
	// Soak is how long streams go on factoring side by side. Without it they do so briefly.
	Soak time.Duration
	// HasGrids is set for a GPU, whose launches have a limited grid. Very long batches and large members then test the limits.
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
		"GemmScalars":         testGemmRoundsItsScalars,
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
		"BatchedPath":         testBatchedPath,
		"Retries":             testOnlyMarkedMembersAreRetried,
		"Groups":              testSeveralGroups,
		"BadMembers":          testBadMembers,
		"ManyMembers":         testManyMembers,
		"ScalarOutputs":       testScalarOutputs,
		"Stored":              testStoredOperands,
		"Triangles":           testPackedTriangles,
		"WarningWithoutRCond": testWarningWithoutRCond,
		"TriangularCondition": testTriangularCondition,
		"Symmetry":            testSymmetryToleranceIsPerPair,
		"ShiftOverflow":       testShiftThatOverflows,
		"Plans":               testPlans,
		"Corruption":          testCorruptedResults,
		"CorruptedLU":         testCorruptedLU,
		"VectorProducts":      testVectorProducts,
		"Unchecked":           testCheckCanBeSkipped,
		"CheckedBatch":        testBadMemberFailsItsCheck,
		"Rerun":               testUnusualResidualIsComputedAgain,
		"Sensitivity":         testSensitivity,
		"FalseAlarms":         testNoFalseAlarms,
		"EqualTerms":          testLongSumOfEqualTerms,
		"Growth":              testPivotGrowthWarning,
		"Refinement":          testRefinement,
		"NotRefined":          testRefinementFallsBack,
		"RefinedBatch":        testRefinementOfBatches,
		"BlockedLU":           testBlockedLU,
		"BlockedPivots":       testBlockedPivots,
		"BlockedAtOnce":       testBlockedLUAmongOtherJobs,
		"RecursiveLU":         testRecursiveLU,
		"HugeLU":              testHugeLU,
		"LastUse":             testValuesAreFreedAtTheirLastUse,
		"ViewOperands":        testViewsAsOperands,

		"Decompositions":          testDecompositions,
		"DecompositionsHard":      testHardDecompositions,
		"DecompositionsTall":      testTallDecompositions,
		"DecompositionsOnes":      testLongColumnsOfOnes,
		"DecompositionsKahan":     testKahanRaisesNoAlarm,
		"DecompositionsScaled":    testBadlyScaledDecompositions,
		"DecompositionsSigns":     testQRSigns,
		"DecompositionsBatched":   testBatchedDecompositions,
		"DecompositionsCorrupted": testCorruptedDecompositions,
		"DecompositionsSpoiled":   testSpoiledBatches,
		"DecompositionsStalled":   testNotConverged,
		"DecompositionsUnstable":  testPolarDetectsInstability,

		"TwoStage":          testTwoStage,
		"TwoStageHard":      testTwoStageOfHardMatrices,
		"TwoStageLarge":     testTwoStageOfLargeMatrices,
		"TwoStageDiagonal":  testTwoStageIsExactOnADiagonal,
		"TwoStageCorrupted": testCorruptedTwoStage,
		"TwoStageAccuracy":  testTwoStageIsAsAccurateAsTheLibrary,
		"TwoStageAtOnce":    testTwoStageAmongOtherJobs,

		"Declarations":      testDeclarationsAreComplete,
		"Examples":          testExamples,
		"ArrayAnswers":      testArrayAnswers,
		"CorruptedExamples": testCorruptedExamples,
		"Copy":              testCopy,
		"CopyStrided":       testCopyStrided,
		"IntegerOperands":   testIntegerOperands,
		"IntegerAnswers":    testIntegerKnownAnswers,
		"IntegerExtremes":   testIntegerExtremes,

		"MatmulExact":      testMatmulOfEveryDType,
		"MatmulShapes":     testIntegerMatmulShapes,
		"MatmulViews":      testIntegerMatmulOfViews,
		"MatmulEdges":      testMatmulEdges,
		"MatmulCorruption": testCorruptedIntegerMatmul,
		"ResidentScalars":  testResidentScalars,
		"ResidentRefusals": testResidentScalarsAreValidated,
		"RandomBits":       testRandomBits,
		"RandomStatistics": testRandomStatistics,

		"Broadcasting":           testBroadcasting,
		"BroadcastingAxisLimit":  testBroadcastingAtTheAxisLimit,
		"BroadcastingInGroups":   testBroadcastingInGroups,
		"BroadcastingLarge":      testBroadcastingOfLargeMembers,
		"BroadcastingInTiles":    testBroadcastingInTiles,
		"BroadcastingMemory":     testBroadcastingRepeatsNoOperand,
		"BroadcastingBadMembers": testBadMembersOfABroadcast,
		"BroadcastingEmpty":      testEmptyOperandsWithManyMembers,

		"Overloads":       testEveryOverload,
		"MapLayouts":      testMapLayouts,
		"LongExpressions": testLongExpressions,
		"HugeExpressions": testHugeExpressions,
		"Reductions":      testReductions,
		"Scans":           testScans,
		"AccurateSums":    testSumsAreAccurate,
		"SpecialSums":     testSpecialSums,
		"ProductRange":    testProductRange,
		"IntegerSums":     testIntegerSums,
		"RepeatedSums":    testSumsRepeat,

		"RandomIndices":     testRandomIndices,
		"LongIndices":       testLongIndices,
		"BadIndices":        testBadIndices,
		"ScatterInPlace":    testScatterInPlace,
		"ScatterFromItself": testScatterFromItself,
		"Nonzero":           testNonzero,
		"Concat":            testConcat,
		"Sort":              testSort,
		"SearchSorted":      testSearchSorted,

		"OzakiAccuracy":       testOzakiAccuracy,
		"OzakiExact":          testOzakiIsExact,
		"OzakiGivesWay":       testOzakiGivesWay,
		"OzakiBlocks":         testOzakiInBlocks,
		"OzakiLongSum":        testOzakiOfALongSum,
		"OzakiRange":          testOzakiNearTheEndsOfTheRange,
		"OzakiDoctor":         testOzakiInTheDoctor,
		"OzakiRoundsCOnce":    testOzakiRoundsCOnce,
		"OzakiTiles":          testOzakiInTiles,
		"OzakiShallowTiles":   testOzakiInShallowTiles,
		"OzakiFactorizations": testOzakiFactorizations,

		"TiledResiduals":    testTiledResiduals,
		"TiledShapes":       testTiledShapes,
		"TiledOperands":     testTiledOperands,
		"TiledPartitions":   testTiledPartitions,
		"TiledTriangles":    testTiledTriangles,
		"TiledNonFinite":    testTiledNonFinite,
		"TiledCorruption":   testTiledCorruption,
		"TiledCancellation": testTiledCancellation,
		"NotTiled":          testWhatIsNotTiled,

		"StreamedResiduals":    testStreamedResiduals,
		"StreamedShapes":       testStreamedShapes,
		"StreamedSameBits":     testStreamedBitsDoNotDependOnSharing,
		"StreamedTriangles":    testStreamedTriangles,
		"StreamedRefusals":     testStreamedRefusals,
		"StreamedWarnings":     testStreamedWarnings,
		"StreamedRerun":        testStreamedRerun,
		"StreamedCorruption":   testStreamedCorruption,
		"StreamedCancellation": testStreamedCancellation,
		"StreamedOzaki":        testStreamedOzaki,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

// open makes a runner of every operation, on a stream that lasts as long as the test.
func (b Backend) open(t *testing.T) *optest.Runner { return optest.NewOn(t, b.Device, all.Ops()) }
