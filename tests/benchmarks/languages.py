"""Mask time along real Python files and long SQL queries, at the Llama 3 vocabulary."""

import importlib.metadata
import statistics
import sysconfig
import time
from pathlib import Path

from gramdec import Grammar, Vocabulary

MODULES = ("configparser.py", "pprint.py")
QUERIES = {
    "sales query": """\
WITH RECURSIVE calendar(day) AS (
    SELECT date('2023-01-01')
    UNION ALL
    SELECT date(day, '+1 day') FROM calendar WHERE day < '2023-12-31'
), paid AS (
    SELECT o.id, o.customer_id, date(o.created_at) AS day,
           SUM(i.quantity * i.unit_price * (1 - COALESCE(i.discount, 0))) AS total
    FROM orders AS o
    JOIN order_items AS i ON i.order_id = o.id
    WHERE o.status IN ('paid', 'shipped', 'delivered') AND o.cancelled_at IS NULL
    GROUP BY o.id, o.customer_id
), refunded AS (
    SELECT r.order_id, SUM(r.amount) AS amount, COUNT(*) AS claims
    FROM refunds r
    WHERE r.reason NOT LIKE '%duplicate%'  -- these were never charged
    GROUP BY r.order_id
)
SELECT c.region,
       strftime('%Y-%m', calendar.day) AS month,
       COUNT(DISTINCT c.id) AS customers,
       ROUND(SUM(paid.total - IFNULL(refunded.amount, 0)), 2) AS revenue,
       CASE
           WHEN SUM(paid.total) >= 100000 THEN 'large'
           WHEN SUM(paid.total) BETWEEN 10000 AND 99999.99 THEN 'medium'
           ELSE 'small'
       END AS size,
       RANK() OVER (PARTITION BY c.region ORDER BY SUM(paid.total) DESC) AS place,
       (SELECT MAX(t.target) FROM targets t WHERE t.region = c.region) AS target
FROM calendar
LEFT OUTER JOIN paid ON paid.day = calendar.day
INNER JOIN customers c ON c.id = paid.customer_id
LEFT JOIN refunded ON refunded.order_id = paid.id
WHERE NOT EXISTS (SELECT 1 FROM blocked b WHERE b.customer_id = c.id)
  AND (c.country = 'DE' OR c.country = 'FR' OR c.vip = 1)
  AND CAST(c.age AS INTEGER) >= 18
GROUP BY c.region, month
HAVING COUNT(*) > 5 AND AVG(paid.total) > (SELECT AVG(total) * 0.5 FROM paid)
ORDER BY revenue DESC NULLS LAST, c.region
LIMIT 50 OFFSET 10;""",
    "library query": """\
select a.last_name || ', ' || a.first_name as author,
       b.title,
       count(l.id) as loans,
       sum(case when l.returned_on > l.due_on then 1 else 0 end) as late,
       round(avg(julianday(l.returned_on) - julianday(l.lent_on)), 1) as days,
       group_concat(distinct s.name) as branches
from books b
join authorship x using (book_id)
join authors a on a.id = x.author_id
left join copies c on c.book_id = b.book_id and c.lost = 0
left join loans l on l.copy_id = c.id
left join sites s on s.id = c.site_id
where b.year between 1950 and 2020
  and b.language in (select code from languages where active)
  and lower(b.title) not like 'the %'
  and b.book_id not in (
      select book_id from holds where placed_on >= date('now', '-30 days')
      except
      select book_id from orders where received_on is not null
  )
group by a.id, b.book_id
having loans >= 3 or max(l.lent_on) > '2024-01-01'
union all
select 'nobody', title, 0, 0, null, '' from books
where not exists (select * from authorship where authorship.book_id = books.book_id)
order by 3 desc, 1 collate nocase
limit 100;""",
}


def llama3_tokenizer():
    from transformers import PreTrainedTokenizerFast
    from transformers.convert_slow_tokenizer import TikTokenConverter

    files = importlib.metadata.distribution("llama-models")
    backend = TikTokenConverter(str(files.locate_file("llama_models/llama3/tokenizer.model")))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend.converted())
    tokenizer.add_special_tokens({"eos_token": "<|end|>"})
    tokenizer.add_tokens([f"<|reserved_{n}|>" for n in range(255)], special_tokens=True)
    return tokenizer


def mask_times(grammar, vocabulary, tokens):
    """CPU milliseconds to build the mask and then advance, for each token."""
    matcher, times = grammar.matcher(vocabulary), []
    for token in tokens:
        start = time.process_time()
        matcher.mask()
        taken = matcher.advance(token)
        times.append(1000 * (time.process_time() - start))
        assert taken
    assert matcher.is_complete
    return times


def measure(tokenizer):
    """Rows of figures. Each grammar is new for its first text, and keeps its caches after it."""
    vocabulary = Vocabulary.from_tokenizer(tokenizer)
    Grammar.from_regex("a+").matcher(vocabulary).mask()  # Indexes the vocabulary.
    library = Path(sysconfig.get_path("stdlib"))
    modules = {name: (library / name).read_text(encoding="utf-8") for name in MODULES}
    for name, texts in (("python", modules), ("sql", QUERIES)):
        grammar = Grammar.load(name)
        for title, text in texts.items():
            tokens = tokenizer.encode(text, add_special_tokens=False)
            times = mask_times(grammar, vocabulary, tokens)
            yield {
                "grammar": name,
                "text": title,
                "tokens": len(tokens),
                "mean_ms": statistics.mean(times),
                "median_ms": statistics.median(times),
            }
