// The kernels that run any pipeline, repeated wave or local loop with no compiler: the usual skeletons, around a functor that
// interprets a script.
#include "execute.cuh"
#include "rounds.cuh"

// The registers are in the arena, where each stage has slots of its own for those that it carries.
struct InterpretedFrame { u32 owner = lane(); };

template <class Kind, class Place> struct Interpreter {
  static constexpr int STAGES = Kind::STAGES;
  static constexpr bool SCANS = false, FOLLOWS = true;
  struct Ahead {};
  using Frame = InterpretedFrame;

  Place place;
  u32 routine_at;
  // Null in a local loop.
  const Schedule* schedule;
  bool suspend = false;

  INLINE const Routine& routine() const { return place.memory().template at<Routine>(routine_at); }

  INLINE void start() const {}

  template <int K, class Visit> INLINE void carry(Stage<K>, Frame&, Visit visit) const {
    const Operands carried{place.memory(), routine().stages[K].carried, int(routine().stages[K].carried_count)};
    FOR_EACH_OF(c, ANY, carried.size()) visit(carried.memory[carried.number(c)]);
  }

  template <int K> INLINE bool run(Stage<K>, Frame& frame, u64 row, bool live) {
    const u32 flags = execute<Kind>(place, routine().stages[K].start, routine().heap, row, frame.owner, live);
    frame = {};
    if (!Kind::LOCAL) schedule->require(flags & FAILED, false);
    suspend |= (flags & SUSPEND) != 0;
    return flags & LIVE;
  }

  template <int K> INLINE u32 runs(Stage<K>) const { return place.memory().template at<u32>(routine().stages[K].runs); }

  template <int K> INLINE Matches find(Stage<K>, const Frame&, u32 run) const {
    return find_matches(place, routine().stages[K].expansion, run);
  }

  INLINE void flush() {
    if (!Kind::LOCAL && routine().flush) suspend |= (execute<Kind>(place, routine().flush, routine().heap, 0, 0, false) & SUSPEND) != 0;
  }
};

template <class Functor, int K> INLINE void inherit(const Functor&, Stage<K>, InterpretedFrame& frame, u32 owner) {
  frame.owner = owner;
}

// The longest time of any warp tells the host whether the pipeline is worth compiling.
template <class Kind, class Place> struct TimedInterpreter : Interpreter<Kind, Place> {
  u32 started = u32(clock64());

  INLINE void flush() {
    Interpreter<Kind, Place>::flush();
    u64 *longest = this->schedule->counter(CYCLES), cycles = u32(clock64()) - started;
    if (lane() == 0 && cycles > *static_cast<volatile u64*>(longest)) atomicMax(longest, cycles);
  }
};

// The script starts with the routine.
template <class Kind, class Place> INLINE void interpret_in(const Schedule& schedule, const Script& script) {
  run_pipeline(schedule, TimedInterpreter<Kind, Place>{{set_up<Place>(script), u32(script.first), &schedule}});
}

extern "C" __global__ void __launch_bounds__(BLOCK, 3) interpret(IN_PLACE Schedule schedule, IN_PLACE Script script) {
  interpret_in<FullPipeline, InShared>(schedule, script);
}

extern "C" __global__ void __launch_bounds__(BLOCK, 4) interpret_lean(IN_PLACE Schedule schedule, IN_PLACE Script script) {
  interpret_in<LeanPipeline, InShared>(schedule, script);
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2) interpret_wide(IN_PLACE Schedule schedule, IN_PLACE Script script) {
  interpret_in<FullPipeline, Anywhere>(schedule, script);
}

// What the script of a wave that repeats starts with. Its routines lie side by side.
struct RoundsCode { u32 pipelines, routines, schedules; };

struct InterpretedRounds {
  Anywhere place;
  RoundsCode code;
  const Schedule* schedules;

  INLINE u32 pipelines() const { return code.pipelines; }

  template <class Visit> INLINE void each(Visit visit) const {
    FOR_EACH_OF(at, ANY, int(code.pipelines))
      visit(at, Interpreter<FullPipeline, Anywhere>{place, code.routines + at * u32(sizeof(Routine)), schedules + at});
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, 1) interpret_rounds(u64 small_round, IN_PLACE Script script) {
  const Anywhere place = set_up<Anywhere>(script);
  const RoundsCode& code = place.memory().at<RoundsCode>(u32(script.first));
  run_rounds(InterpretedRounds{place, code, &place.memory().at<Schedule>(code.schedules)}, small_round);
}

// The same for a local loop.
struct LoopCode {
  u32 name_count, names, part, pipelines, routines, member_count;
  struct { u32 arguments, columns; } members[MAX_MEMBERS];
};

template <class Kind> struct InterpretedLoop {
  static constexpr int NAMES = ANY, MEMBERS = ANY;

  InShared place;
  const LoopCode& code;
  const Column* names;
  const Parts& parts;

  INLINE int members() const { return int(code.member_count); }
  INLINE int name_count() const { return int(code.name_count); }
  // Instructions read the names as they do constants.
  INLINE i64* part() const { return &place.memory().at<i64>(code.part); }

  template <class Visit> INLINE void each_member(Visit visit) const {
    FOR_EACH_OF(m, ANY, members()) {
      Reader reader{place.memory().arena + code.members[m].arguments};
      const int n = int(code.members[m].columns);
      visit(m, Member<ANY, ANY>{read_queue(reader, n), reader.array<Column>(name_count()), reader.take<u64>(), reader.take<u64>(),
                                reader.take<u64*>(), reader.take<u64*>(), reader.take<Column>(), reader.take<Column>(),
                                reader.array<Column>(n)});
    }
  }

  template <class Visit> INLINE void each(Visit visit) const {
    FOR_EACH_OF(at, ANY, int(code.pipelines)) {
      const Interpreter<Kind, InShared> functor{place, code.routines + at * u32(sizeof(Routine)), nullptr};
      visit(functor.routine().source, functor);
    }
  }
};

template <class Kind> INLINE void interpret_parts(const Script& script) {
  const InShared place = set_up<InShared>(script);
  const LoopCode& code = place.memory().at<LoopCode>(u32(script.first));
  Reader reader{place.memory().arena + code.names};
  run_parts(InterpretedLoop<Kind>{place, code, reader.array<Column>(int(code.name_count)), reader.take<Parts>()});
}

extern "C" __global__ void __launch_bounds__(MAX_LOCAL_BLOCK) interpret_local(IN_PLACE Script script) {
  interpret_parts<FullLocal>(script);
}

extern "C" __global__ void __launch_bounds__(MAX_LOCAL_BLOCK) interpret_lean_local(IN_PLACE Script script) {
  interpret_parts<LeanLocal>(script);
}
