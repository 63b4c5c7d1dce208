export function DiffStat({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="meta">
      {added > 0 && <span className="good">+{added}</span>} {removed > 0 && <span className="bad">−{removed}</span>}
    </span>
  );
}
