typedef struct {
$memory_fields
} ${name}_memory;
