"""Every limit, by name. Input past one raises `LimitError`; docs/limits.md lists them."""

FILE_BYTES = 16 << 20
GRAMMAR_CHARACTERS = 1_000_000
RULES = 20_000
NESTING = 200
REPEAT_BOUND = 1_000_000_000
CHOICES = 200_000

# Parses alive at one position. Only very ambiguous grammars come near it.
LIVE_PARSES = 200_000
COMPLETION_BYTES = 1_000_000
# Positions that the search for a completion may try beyond the completion's own length.
COMPLETION_DETOURS = 20_000

# The server's. Requests are those running and waiting together.
REQUEST_BYTES = 4 << 20
REQUESTS = 256
TOOLS = 128
# The responses kept for previous_response_id; those used longest ago go first.
STORED_RESPONSE_BYTES = 64 << 20
# For a model that does not say how many it can hold. The server counts the answer too.
CONTEXT_TOKENS = 131_072
# The processor time that one request's grammar may take, and what each token adds to that.
GRAMMAR_SECONDS = 10.0
GRAMMAR_SECONDS_A_TOKEN = 0.05

# For one JSON type at one place of a schema, once its logic is resolved.
SCHEMA_ALTERNATIVES = 2_000
SCHEMA_STEPS = 3_000_000
# States searched to learn whether a regex, or patterns, formats and lengths together, can match.
PATTERN_STATES = 15_000
# Moves that a regex may make between two characters, as in (^|a){1000000}.
PATTERN_STEPS = 200_000
# Kinds of unnamed key that an object's patterns tell apart; likewise kinds of item for `contains`.
KEY_CLASSES = 256
# The largest minProperties, and the largest minimum beside `contains` or `uniqueItems`.
COUNTED_MEMBERS = 1_000
DROPPED_KEYWORDS = 200
# Values that aliases may add to a YAML schema.
YAML_ALIAS_VALUES = 100_000

# Fields of an answer in a batch's table; spreadsheets hold no more columns.
TABLE_COLUMNS = 16_384

# Reaching a cache's cap is no error: the cache is dropped and fills again.
GRAMMAR_CACHE_BYTES = 128 << 20
LARK_CACHE_BYTES = 512 << 20
SHARED_CACHE_BYTES = 256 << 20

# Files that one Lark grammar imports, and rules that its templates make.
LARK_IMPORTS = 100
LARK_TEMPLATE_USES = 2_000
# Whitespace characters in a row in a Lark grammar's ignored text, and columns of indentation.
WHITESPACE_RUN = 512
