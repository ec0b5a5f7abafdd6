# Writes the tables and R's answers that test_against_r.py reads.
# Run from this folder: Rscript reference.R
library(cluster)
set.seed(1)

save_table <- function(table, name) {
  exact <- lapply(table, function(x) if (is.double(x)) ifelse(is.na(x), NA, sprintf("%.17g", x)) else x)
  write.csv(as.data.frame(exact), paste0(name, ".csv"), row.names = FALSE, na = "", quote = FALSE)
}

rows <- 20
with_gaps <- function(x) replace(x, sample(rows, 4), NA)
drawn <- function(values) with_gaps(sample(values, rows, replace = TRUE))
table <- data.frame(
  x = rnorm(rows),
  y = with_gaps(rexp(rows)),
  count = drawn(0:9),
  constant = 3L,
  colour = factor(drawn(c("red", "green", "blue"))),
  grade = ordered(drawn(c("b", "c", "e")), levels = letters[1:6]),
  stars = drawn(c(1L, 2L, 5L, 40L)),
  rare = drawn(c(0L, 0L, 1L)),
  flag = drawn(c(FALSE, TRUE))
)
save_table(table, "table")

gower <- function(weights) {
  types <- list(asymm = "rare", symm = "flag", ordratio = "stars")
  daisy(table, metric = "gower", type = types, weights = weights)
}
weighted <- gower(c(3, 2, 1, 0.5, 1.5, 1, 0.7, 2.5, 1))
stopifnot(!anyDuplicated(signif(c(weighted), 10)))
save_table(data.frame(plain = c(gower(rep(1, 9))), weighted = c(weighted)), "daisy")

methods <- c("single", "complete", "average", "mcquitty", "ward.D", "ward.D2", "centroid", "median")
trees <- sapply(methods, function(method) hclust(weighted, method), simplify = FALSE)
trees$diana <- as.hclust(diana(weighted))
merges <- lapply(names(trees), function(method) {
  tree <- trees[[method]]
  data.frame(method, left = tree$merge[, 1], right = tree$merge[, 2], height = tree$height)
})
save_table(do.call(rbind, merges), "merges")

save_table(as.data.frame(cmdscale(weighted, 3)), "cmdscale")
totals <- sapply(1:6, function(k) pam(weighted, k)$objective[["swap"]] * rows)
save_table(data.frame(k = 1:6, total = totals), "pam")

# The compared columns are complete, and five donors cannot tie over two colours.
rows <- 60
donors <- data.frame(
  x = rnorm(rows),
  y = rexp(rows),
  shop = factor(sample(c("a", "b", "c"), rows, replace = TRUE)),
  income = replace(rnorm(rows), sample(rows, 15), NA),
  colour = factor(replace(sample(c("red", "blue"), rows, replace = TRUE), sample(rows, 15), NA))
)
save_table(donors, "donors")
save_table(VIM::kNN(donors, dist_var = c("x", "y", "shop"), k = 5, imp_var = FALSE), "knn")
