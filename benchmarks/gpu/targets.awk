# awk -v parts="PART..." -f targets.awk FIGURES
#
# FIGURES has lines of "name<TAB>amount a second". This prints "ok|MISS<TAB>what<TAB>detail" for
# each target of the parts that ran.

function ran(part) { return index(" " parts " ", " " part " ") > 0 }

# A speed of 0 stands for one that was not measured, and stays 0 through these two.
function lower(a, b) { return a + 0 < b + 0 ? a : b }
function sum(a, b) { return a > 0 && b > 0 ? a + b : 0 }

# Judges the ratio of `ours` to `theirs`.
function judge(what, ours, theirs, of_what, relation, target,    ratio, is_met) {
  if (!(ours > 0 && theirs > 0)) {
    printf "MISS\t%s\tnot measured, target %s %s\n", what, relation, target
    return
  }
  ratio = ours / theirs
  if (relation == "at least") is_met = ratio >= target
  if (relation == "above") is_met = ratio > target
  if (relation == "at most") is_met = ratio <= target
  printf "%s\t%s\t%.3f %s, target %s %s\n", is_met ? "ok" : "MISS", what, ratio, of_what, relation,
         target
}

BEGIN { FS = "\t" }

{ speed[$1] = $2 + 0 }

END {
  limit = lower(speed["upload"], speed["read"])
  of_limit = sprintf("of the limit (%s, %.4g GB/s)",
                     limit == speed["upload"] ? "upload" : "reading", limit / 1e9)
  if (ran("sum")) {
    judge("streamed sum", speed["streamed_sum"], limit, of_limit, "at least", 0.8)
    judge("cached sum", speed["cached_sum"], speed["device_copy"], "of the memory's bandwidth",
          "at least", 0.7)
  }
  if (ran("chain")) judge("chain", speed["chain_fused"], limit, of_limit, "at least", 0.8)
  if (ran("wordcount")) {
    judge("word count", speed["wordcount_gpu"], limit, of_limit, "at least", 0.6)
  }
  if (ran("groupby")) {
    judge("group-by", speed["groupby_gpu"], speed["groupby_cpu"], "times the speed of all cores",
          "above", 1)
  }
  if (ran("kmeans")) {
    # Both do the same amount, so their times are as their speeds the other way round.
    judge("k-means", speed["kmeans_baseline"], speed["kmeans_gpu"], "times the baseline's time",
          "at most", 1.1)
  }
  if (ran("montecarlo")) {
    judge("Monte Carlo, GPU and CPU", speed["montecarlo_both"],
          sum(speed["montecarlo_gpu"], speed["montecarlo_cpu"]), "of their sum", "at least", 0.97)
  }
  if (ran("sort")) {
    judge("sort", speed["sort_gpu"], speed["sort_baseline"], "of the baseline's speed", "at least",
          0.7)
  }
  if (ran("join")) {
    judge("join", speed["join_gpu"], speed["join_cupy"], "times CuPy's speed", "above", 1)
  }
  if (ran("pagerank")) {
    judge("PageRank", speed["pagerank_gpu"], speed["pagerank_cupy"], "times CuPy's speed", "above", 1)
  }
  if (ran("pytorch")) {
    judge("PyTorch", speed["pytorch_yoke"], speed["pytorch_loop"], "of a plain loop", "at least", 0.95)
  }
}
