import { Empty } from "../ui/Query";

export function StatisticsPanel() {
  return <Empty title="StatisticsPanel" />;
}
