import { Empty } from "../ui/Query";

export function Controls() {
  return <Empty title="Controls" />;
}
